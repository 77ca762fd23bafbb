complete -f -c orogen -a "(env COMP_LINE=(commandline -cp) orogen)"
