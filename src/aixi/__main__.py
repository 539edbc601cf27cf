"""``python -m aixi``."""

from aixi.cli.main import main

if __name__ == "__main__":
    main()
