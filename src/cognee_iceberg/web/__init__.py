"""The HTTP server: pages for people, MCP for agents and OpenLineage for jobs.

server.py puts the app together and guard.py stands before all of it. pages.py is a thin skin over
the query API, and diagram.py and plot.py work out where the shapes of its drawings go.
"""
