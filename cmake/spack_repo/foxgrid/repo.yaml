repo:
  namespace: foxgrid
  api: v2.0
