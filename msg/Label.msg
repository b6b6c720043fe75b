# One class: its value in the label image, its name, and its colour in ~/color_labels.
uint8 id
string name
uint8 red
uint8 green
uint8 blue
