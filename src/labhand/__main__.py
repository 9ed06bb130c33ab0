"""python -m labhand"""

import sys

from labhand.cli.main import main

sys.exit(main())
