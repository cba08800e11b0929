import sys

from mptplan.cli import main

sys.exit(main())
