"""Methods from papers that are not the default. The rest of the package imports none of this."""
