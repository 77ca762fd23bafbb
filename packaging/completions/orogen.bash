complete -C orogen orogen
