"""What anyorder is compared with. Each peer runs as a process of its own."""
