"""python -m labhand.nodes PROGRAM --ros-args …"""

import sys

from labhand.nodes.host import main

main(sys.argv[1])
