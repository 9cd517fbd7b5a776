"""`python -m pnacl_build` is the `pnacl-build` command."""

import sys

from pnacl_build.cli import main

sys.exit(main())
