"""Chat apps' own exports. Each is listed in `formats.registry.FORMATS`."""
