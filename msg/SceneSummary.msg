# The classes seen in one frame, in the order of their ids. Absent classes are left out.

# Header and size of the colour image.
std_msgs/Header header
uint32 height
uint32 width

ClassSummary[] classes
