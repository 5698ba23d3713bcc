"""What the host asks of a node. A request names a function here, as in `daemons.stop`.

The host sends these sources with each request, so a node of any age has the agent that the host
expects. layout.json names the paths that they agree on.
"""
