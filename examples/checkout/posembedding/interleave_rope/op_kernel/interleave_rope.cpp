#error "A stand-in for trying `tiletune patch`: there is no kernel here."
