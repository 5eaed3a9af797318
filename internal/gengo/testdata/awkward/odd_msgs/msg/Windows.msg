int8 pane
