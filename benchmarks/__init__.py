"""Speed and steadiness, beside peers: `make bench`."""
