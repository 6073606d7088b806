"""The attentive memory network of Chu et al., and its lexical features."""
