"""python -m labhand.nodes PROGRAM --ros-args …"""

import gc
import sys
from contextlib import suppress

from labhand.nodes.supervision import end_with_launcher

end_with_launcher()
with suppress(KeyboardInterrupt):
    from labhand.nodes.process import main

    main(sys.argv[1])
# Spares the exit its search through every object that numba has made.
gc.freeze()
