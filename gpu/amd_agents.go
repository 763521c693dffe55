package gpu

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/scope/scope/internal/system/sysfs"
)

// An agent is what ROCm offers a program as one GPU: a card, or one partition
// of a card. The kernel's compute driver, KFD, lists each as a "node".
type agent struct {
	// card is nil if the agent belongs to no card that was found.
	card *amdCard
	// uuid is what ROCm calls it. It is empty for a card with no serial number.
	uuid string
}

// nodeDirs are two paths to the same directory. A container may have only one.
var nodeDirs = []string{"sys/class/kfd/kfd/topology/nodes", "sys/devices/virtual/kfd/kfd/topology/nodes"}

// readAgents returns the agents in ROCm's order, or nil if KFD lists none.
// It also reports whether the process's cgroup forbids it some of them.
func readAgents(root string, cards []*amdCard) (agents []*agent, someForbidden bool) {
	for _, path := range nodeDirs {
		dir := filepath.Join(root, path)
		for _, n := range sysfs.Numbered(dir, "") {
			node, err := readNode(filepath.Join(dir, strconv.Itoa(n), "properties"))
			if errors.Is(err, fs.ErrPermission) {
				someForbidden = true
			}
			// The machine's CPUs are nodes too, and have no SIMD units.
			isGPU := err == nil && node["simd_count"] > 0
			if isGPU && !isHidden(root, node.renderName()) {
				agents = append(agents, &agent{card: node.cardAmong(cards), uuid: rocmUUID(node["unique_id"])})
			}
		}
		if agents != nil || someForbidden {
			break
		}
	}
	return agents, someForbidden
}

// agentsOf makes one agent of each card, for a machine where KFD lists none.
func agentsOf(cards []*amdCard) []*agent {
	var agents []*agent
	for _, card := range cards {
		agents = append(agents, &agent{card: card, uuid: rocmUUID(card.serial)})
	}
	return agents
}

func rocmUUID(serial uint64) string {
	if serial == 0 {
		return ""
	}
	return fmt.Sprintf("GPU-%016x", serial)
}

// permittedCards leaves out the cards that this process cannot open. A container
// or a batch job sees the files of all the machine's cards under /sys, even if
// it was given only one of them.
func permittedCards(root string, cards []*amdCard) []*amdCard {
	agents, someForbidden := readAgents(root, cards)
	return slices.DeleteFunc(slices.Clone(cards), func(card *amdCard) bool {
		if slices.ContainsFunc(agents, func(a *agent) bool { return a.card == card }) {
			return false
		}
		return someForbidden || isHidden(root, card.renderName)
	})
}

// isHidden reports whether /dev/dri holds cards' device files, but not this one.
func isHidden(root, renderName string) bool {
	dir := filepath.Join(root, "dev/dri")
	return renderName != "" && len(sysfs.Numbered(dir, "renderD")) > 0 && !sysfs.Exists(filepath.Join(dir, renderName))
}

// A node holds KFD's properties of one processor, by name.
type node map[string]uint64

func readNode(path string) (node, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	n := node{}
	for line := range strings.Lines(string(data)) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		if number, err := strconv.ParseUint(value, 10, 64); err == nil {
			n[name] = number
		}
	}
	return n, nil
}

// renderName returns the name of the node's device file, or "".
func (n node) renderName() string {
	if n["drm_render_minor"] == 0 {
		return ""
	}
	return fmt.Sprint("renderD", n["drm_render_minor"])
}

// cardAmong returns the card that the node is part of, or nil.
func (n node) cardAmong(cards []*amdCard) *amdCard {
	// Each partition has a device file of its own, but all share the card's PCI
	// slot. The location's last three bits, the PCI function, number the partitions.
	location := n["location_id"]
	slot := fmt.Sprintf("%04x:%02x:%02x.", n["domain"], location>>8, location&0xff>>3)

	// Virtual functions share a slot too, so the most exact test comes first.
	for _, same := range []func(*amdCard) bool{
		func(c *amdCard) bool { return c.renderName != "" && c.renderName == n.renderName() },
		func(c *amdCard) bool { return strings.HasPrefix(c.pciAddress, slot) },
		func(c *amdCard) bool { return c.serial != 0 && c.serial == n["unique_id"] },
	} {
		if i := slices.IndexFunc(cards, same); i >= 0 {
			return cards[i]
		}
	}
	return nil
}
