"""One module for each command. Each imports its machinery when it runs, so that help is quick."""
