# Everything within radius of the convex hull of the points.
geometry_msgs/Point[] points
float64 radius
