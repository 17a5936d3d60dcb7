"""The test bed: private networks, QEMU guests, and stock LNet in those guests."""
