"""python -m labhand.nodes PROGRAM --ros-args …"""

import sys
from contextlib import suppress

from labhand.garbage import skip_last_collection
from labhand.nodes.launching.supervision import end_with_launcher

end_with_launcher()
with suppress(KeyboardInterrupt):
    from labhand.nodes.runtime.process import main

    main(sys.argv[1])
skip_last_collection()
