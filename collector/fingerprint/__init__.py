"""What the machine is, what limits apply to this process, and how busy and hot it is."""
