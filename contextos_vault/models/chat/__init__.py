"""Ask the user's chosen chat model. There is one module for each kind of provider."""
