#!/usr/bin/env python
from cbir.console import main

if __name__ == "__main__":
    main()
