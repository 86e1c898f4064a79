"""The game as an onlooker sees it: the public tree, and the standings that join its rounds."""
