# The 13 classes of NYU Depth v2 (Couprie et al., 2013), grouped from the 40 as in
# class13Mapping.mat of github.com/ankurhanda/nyuv2-meta-data.
classes:
  - name: bed
  - name: books
  - name: ceiling
  - name: chair
  - name: floor
    from: [floor, floor mat]
  - name: furniture
    color: [31, 119, 180]
    from: [cabinet, bookshelf, counter, shelves, dresser, refrigerator, night stand, otherfurniture]
  - name: objects
    color: [197, 163, 255]
    from: [pillow, mirror, clothes, paper, towel, shower curtain, box, whiteboard, person, toilet,
           sink, lamp, bathtub, bag, otherstructure, otherprop]
  - name: picture
  - name: sofa
  - name: table
    from: [table, desk]
  - name: tv
    color: [42, 47, 168]
    from: [television]
  - name: wall
    from: [wall, door]
  - name: window
    from: [window, blinds, curtain]
