# A frame that the task has taken, published on `looks` for the recorder and the display.
Frame frame
sensor_msgs/Image color  # empty if the camera has none
