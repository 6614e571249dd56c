<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<!-- 1,024 nodes of one core, each with a 100 Gb/s link to one switch that never blocks. A message
     crosses two links. A node computes as fast as the machine that runs the simulation. -->
<platform version="4.1">
  <cluster id="cluster" prefix="node" suffix="" radical="0-1023" speed="1Gf"
           bw="12.5GBps" lat="0.75us" sharing_policy="SPLITDUPLEX"/>
</platform>
