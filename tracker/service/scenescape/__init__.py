"""Standing in for SceneScape's tracker: its settings, and its Manager's scenes."""
