"""Who speaks how: speaker identification from the lines of a script.

`data/` reads a script as bags of snippets. `network/` classifies them with the attentive memory
network of Chu, Vijayaraghavan and Roy (2018), and `style/` by stylometry, which also serves for
speakers who are enrolled later. `matching.py` fuses the two. Start at `training.py`, and then
`personas.py`.
"""
