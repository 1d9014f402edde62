"""Five landmarks on each head: their file, automatic proposals, rigid fits and the marking tool."""
