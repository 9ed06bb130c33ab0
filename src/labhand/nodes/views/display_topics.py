"""What the display node publishes, for RViz, the browser and the bag. Each topic is latched."""

from sensor_msgs.msg import Image, PointCloud2
from visualization_msgs.msg import MarkerArray

CLOUD, MASKS = "display/cloud", "display/masks"
PARTS, GRASPS, PATH, WRENCH = MARKERS = ("display/parts", "display/grasps", "display/path", "display/wrench")
DISPLAY_TOPICS = {CLOUD: PointCloud2, MASKS: Image, **dict.fromkeys(MARKERS, MarkerArray)}
