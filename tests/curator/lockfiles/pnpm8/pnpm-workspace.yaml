packages: ['services/*']
