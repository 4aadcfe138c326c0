"""One public function for each command that spans several packages."""
