# What an indoor planner treats differently.
classes:
  - name: floor
    from: [floor, floor mat]
  - name: wall
    from: [wall, window, blinds, curtain, picture, mirror, whiteboard]
  - name: door
    color: [255, 210, 31]
  - name: furniture
    thing: true
    color: [31, 119, 180]
    from: [cabinet, bed, chair, sofa, table, bookshelf, counter, desk, shelves, dresser,
           refrigerator, night stand, toilet, sink, bathtub, otherfurniture]
  - name: person
  - name: ceiling
  - name: obstacle
    color: [255, 127, 14]
    rest: true
