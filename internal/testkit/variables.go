package testkit

import (
	"regexp"
	"strings"
)

// VariablesOf returns an environment in which each ${NAME} of a config has a plausible value of its own.
func VariablesOf(config string) []string {
	environ := []string{"HOME=/home/ada"}
	for _, match := range regexp.MustCompile(`\$\{([A-Z_][A-Z0-9_]*)\}`).FindAllStringSubmatch(config, -1) {
		value := "a-value-long-enough-for-" + strings.ToLower(match[1])
		if strings.HasSuffix(match[1], "URL") {
			value = "https://example.com"
		}
		environ = append(environ, match[1]+"="+value)
	}
	return environ
}
