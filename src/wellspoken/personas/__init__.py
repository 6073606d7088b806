"""Who speaks how: attentive memory networks (Chu, Vijayaraghavan and Roy 2018)."""
