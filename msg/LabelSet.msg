# The classes that a label image refers to, in the order of their ids.

# The id of a pixel whose confidence is below the threshold. It is drawn black.
uint8 UNLABELLED=255

std_msgs/Header header
Label[] classes
