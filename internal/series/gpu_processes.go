package series

// Who is on a card. OtherProcesses counts the rest.
var (
	OwnProcesses = add(Reading{
		Name: "own_processes", Of: GPU, Kind: Gauge, Unit: Count,
		Doc:     "Processes of the tree that the driver lists on the card.",
		Figures: []Figure{{Peak, "own_processes_peak", Highest}},
	})
	GraphicsProcesses = add(Reading{
		Name: "graphics_processes", Of: GPU, Kind: Gauge, Unit: Count,
		Doc:     "Processes outside the tree that only draw on the card, such as a desktop.",
		Figures: []Figure{{Peak, "graphics_processes_peak", Highest}},
	})
)
