"""heat_mesh.py FOLDER writes the mesh of bench_steps: a flange with a bore and bolt holes."""

import math
import sys
from pathlib import Path

import gmsh
import numpy as np

EDGE_LENGTH = 0.0545  # gives about 50,000 nodes


def main(folder: str) -> None:
    if Path(folder, "flange.cells.npy").exists():
        return
    gmsh.initialize()
    gmsh.option.setNumber("General.Terminal", 0)
    shapes = gmsh.model.occ

    def upright(radius: float, height: float, x: float = 0, y: float = 0) -> tuple[int, int]:
        return 3, shapes.addCylinder(x, y, 0, 0, 0, height, radius)

    angles = [math.tau * bolt / 6 for bolt in range(6)]
    holes = [upright(0.2, 1, 1.5 * math.cos(angle), 1.5 * math.sin(angle)) for angle in angles]
    body, _ = shapes.fuse([upright(2, 0.5)], [upright(1, 2.5)])
    shapes.cut(body, [upright(0.6, 3), *holes])
    shapes.synchronize()
    gmsh.option.setNumber("Mesh.MeshSizeMax", EDGE_LENGTH)
    gmsh.model.mesh.generate(3)
    gmsh.model.mesh.renumberNodes()
    tags, places, _ = gmsh.model.mesh.getNodes()
    _, corners = gmsh.model.mesh.getElementsByType(4)
    np.save(Path(folder, "flange.nodes.npy"), places.reshape(-1, 3)[np.argsort(tags)])
    np.save(Path(folder, "flange.cells.npy"), corners.reshape(-1, 4) - 1.0)


if __name__ == "__main__":
    main(*sys.argv[1:])
