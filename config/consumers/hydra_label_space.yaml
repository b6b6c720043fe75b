# Hydra's label space for ~/labels with the model's own 40 classes. See docs/consumers.md.
total_semantic_labels: 40
dynamic_labels: [30]
invalid_labels: [255]  # below the node's confidence threshold
object_labels: [2, 3, 4, 5, 6, 9, 13, 16, 23, 24, 28, 31, 32, 33, 34, 35, 36]
surface_places_labels: [1, 19]
label_names:
  - {label: 0, name: wall}
  - {label: 1, name: floor}
  - {label: 2, name: cabinet}
  - {label: 3, name: bed}
  - {label: 4, name: chair}
  - {label: 5, name: sofa}
  - {label: 6, name: table}
  - {label: 7, name: door}
  - {label: 8, name: window}
  - {label: 9, name: bookshelf}
  - {label: 10, name: picture}
  - {label: 11, name: counter}
  - {label: 12, name: blinds}
  - {label: 13, name: desk}
  - {label: 14, name: shelves}
  - {label: 15, name: curtain}
  - {label: 16, name: dresser}
  - {label: 17, name: pillow}
  - {label: 18, name: mirror}
  - {label: 19, name: floor_mat}
  - {label: 20, name: clothes}
  - {label: 21, name: ceiling}
  - {label: 22, name: books}
  - {label: 23, name: refrigerator}
  - {label: 24, name: television}
  - {label: 25, name: paper}
  - {label: 26, name: towel}
  - {label: 27, name: shower_curtain}
  - {label: 28, name: box}
  - {label: 29, name: whiteboard}
  - {label: 30, name: person}
  - {label: 31, name: night_stand}
  - {label: 32, name: toilet}
  - {label: 33, name: sink}
  - {label: 34, name: lamp}
  - {label: 35, name: bathtub}
  - {label: 36, name: bag}
  - {label: 37, name: otherstructure}
  - {label: 38, name: otherfurniture}
  - {label: 39, name: otherprop}
