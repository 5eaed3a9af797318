Nothing[] many
Nothing[2] two
