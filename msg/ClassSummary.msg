# How much of one frame a class covers, and where it is.
uint8 id
string name

# Fraction of the image's pixels, from 0 to 1.
float32 share

# Smallest depth on the class's pixels, in metres along the optical axis, without specks or one
# wrong frame. NaN if too few have depth, and in the frame in which the class appears.
float32 nearest

# Mean of the class's points, in metres, in the header's optical frame.
# NaN if all its pixels are holes, or without the colour camera's calibration.
geometry_msgs/Point centroid
