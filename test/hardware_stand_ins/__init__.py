"""What the drivers are tested against in place of hardware. Everything here listens on 127.x only."""
