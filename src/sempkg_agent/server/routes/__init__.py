"""The HTTP routes, a module for each group. They translate requests and hold no logic of their own."""
