# SPDX-License-Identifier: MIT
# Restyles lowdown's tables to fit a terminal: no boxes, and the widest columns wrap.

/^\.TS/ { inside = 1; rows = 0; column = 1; split("", cell); split("", long); split("", width); next }
!inside { print; next }
/^\.TE/ { print_table(); inside = 0; next }
/^T\{$/ { rows++; column = 1; next }
/^T\}\|T\{$/ { column++; next }
/^T\}$/ || !rows { next }
{
	gsub(/\\e\|/, "|")
	# A link's address is too wide for a column, and cannot wrap.
	gsub(/ <\\fIhttps?:[^>]*>/, "")
	shown = cell[rows, column] = cell[rows, column] $0
	gsub(/\\f(\(..|.)/, "", shown)
	if (length(shown) > width[column])
		width[column] = length(shown)
}

# Of 80 characters, 71 are left after the margins. A column that wraps wants 20.
function wrap_until_it_fits(    i, total, widest) {
	for (i = 1; i <= column; i++) {
		total += width[i] + 3 * (i > 1)
		if (width[i] > 20 && width[i] > width[widest])
			widest = i
	}
	if (total > 71 && widest) {
		long[widest] = 1
		width[widest] = 20
		wrap_until_it_fits()
	}
}

function print_table(    row, i, format, line) {
	wrap_until_it_fits()
	for (i = 1; i <= column; i++)
		format = format (i in long ? " lx" : " l")
	line = format
	gsub(/l/, "lb", line)
	print ".PP\n.TS\nnokeep;\n" line "\n" format "."
	for (row = 1; row <= rows; row++) {
		for (i = 1; i <= column; i++) {
			line = i in long ? "T{\n\\&" cell[row, i] "\nT}" : "\\&" cell[row, i]
			printf "%s%s", line, i < column ? "\t" : "\n"
		}
		if (row == 1)
			print "_"
	}
	print ".TE\n.sp"
}
