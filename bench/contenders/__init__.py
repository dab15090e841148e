"""What peers.py times beside wgops."""
