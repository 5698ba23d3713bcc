"""Stand-ins for NVIDIA's container toolkit, and HTCondor's wrapper for Docker."""
