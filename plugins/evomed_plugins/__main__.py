import sys

from evomed_plugins.cli import main

if __name__ == "__main__":
    sys.exit(main())
