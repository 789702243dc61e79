/* The structs of messages, control messages, socket options and network interfaces. */
#include <netinet/in.h>
#include <sys/socket.h>

#include "record/syscall/vocabulary.h"

/* clang-format off */
#define CONTROL(name, types, data) \
	{ name, SHAPE_STRUCT, 0, \
	  "ulong cmsg_len@0, socket_level cmsg_level@8, " types " cmsg_type@12, " data " cmsg_data@16", 0 }
#define OF_TYPE(level, type, name) { level, EQUALS("cmsg_type", type), BECOMES(name) }

const struct compound_type socket_types[] = {
	{ "ip_address", SHAPE_BYTES, 0, NULL, 0 },
	{ "ipv4_address", SHAPE_BYTES, 4, NULL, 0 },
	{ "ipv6_address", SHAPE_BYTES, 16, NULL, 0 },
	{ "link_address", SHAPE_BYTES, 0, NULL, 0 },
	{ "sockaddr16", SHAPE_SOCKADDR, 16, "family", 0 },

	{ "msghdr", SHAPE_STRUCT, 0, "user_msghdr", 0 },
	{ "received_msghdr", SHAPE_STRUCT, 0, "user_msghdr", 0 },
	{ "received_mmsghdr", SHAPE_STRUCT, 0, "mmsghdr msg_hdr=received_msghdr", 0 },

	{ "error_option", SHAPE_BYTES, 0, "errno", 0 },
	{ "type_option", SHAPE_BYTES, 0, "socket_type", 0 },
	{ "family_option", SHAPE_BYTES, 0, "family", 0 },
	{ "credentials", SHAPE_STRUCT, 12, "int pid@0, id uid@4, id gid@8", 0 },
	{ "ipv4_membership", SHAPE_STRUCT, 12,
	  "ipv4_address imr_multiaddr@0, ipv4_address imr_address@4, int imr_ifindex@8", 0 },
	{ "ipv6_membership", SHAPE_STRUCT, 20,
	  "ipv6_address ipv6mr_multiaddr@0, int ipv6mr_interface@16", 0 },
	{ "ipv4_packet", SHAPE_STRUCT, 12,
	  "int ipi_ifindex@0, ipv4_address ipi_spec_dst@4, ipv4_address ipi_addr@8", 0 },
	{ "ipv6_packet", SHAPE_STRUCT, 20, "ipv6_address ipi6_addr@0, int ipi6_ifindex@16", 0 },

	{ "cmsghdrs", SHAPE_RECORDS, 0, "cmsghdr", 0 },
	CONTROL("cmsghdr", "int", "option"),
	CONTROL("socket_cmsg", "socket_control", "option"),
	CONTROL("rights_cmsg", "socket_control", "fd[]"),
	CONTROL("one_right_cmsg", "socket_control", "one_fd"),
	CONTROL("credentials_cmsg", "socket_control", "credentials"),
	CONTROL("timeval_cmsg", "socket_control", "timeval"),
	CONTROL("timespec_cmsg", "socket_control", "timespec"),
	CONTROL("timestamping_cmsg", "socket_control", "timespec[]"),
	CONTROL("ip_cmsg", "ip_option", "option"),
	CONTROL("ip_packet_cmsg", "ip_option", "ipv4_packet"),
	CONTROL("ip_error_cmsg", "ip_option", "sock_extended_err"),
	CONTROL("ip_destination_cmsg", "ip_option", "sockaddr"),
	CONTROL("ipv6_cmsg", "ipv6_option", "option"),
	CONTROL("ipv6_packet_cmsg", "ipv6_option", "ipv6_packet"),
	CONTROL("ipv6_error_cmsg", "ipv6_option", "sock_extended_err"),
	CONTROL("ipv6_destination_cmsg", "ipv6_option", "sockaddr"),
	CONTROL("udp_cmsg", "udp_option", "option"),

	{ "interface_number", SHAPE_STRUCT, 20, "text16 ifr_name@0, int ifr_ivalue@16", 0 },
	{ "interface_name", SHAPE_STRUCT, 20, "text16 ifr_name@0, int ifr_ivalue@16", 0 },
	{ "interface_flags", SHAPE_STRUCT, 18, "text16 ifr_name@0, link_flags ifr_flags@16", 0 },
	{ "interface_new_flags", SHAPE_STRUCT, 18, "text16 ifr_name@0, link_flags ifr_flags@16", 0 },
	{ "interface_address", SHAPE_STRUCT, 32, "text16 ifr_name@0, sockaddr16 ifr_addr@16", 0 },
	{ 0 },
};

const struct type_rule socket_rules[] = {
	{ "received_msghdr", UNWRITTEN, HIDES("msg_flags") },
	{ "received_mmsghdr", UNWRITTEN, HIDES("msg_len") },
	{ "mmsghdr", UNWRITTEN, HIDES("msg_len") },

	{ "cmsghdr", EQUALS("cmsg_level", SOL_SOCKET), BECOMES("socket_cmsg") },
	{ "cmsghdr", EQUALS("cmsg_level", IPPROTO_IP), BECOMES("ip_cmsg") },
	{ "cmsghdr", EQUALS("cmsg_level", IPPROTO_IPV6), BECOMES("ipv6_cmsg") },
	{ "cmsghdr", EQUALS("cmsg_level", IPPROTO_UDP), BECOMES("udp_cmsg") },
	OF_TYPE("socket_cmsg", SCM_RIGHTS, "rights_cmsg"),
	/* In JSON, data of the size of an int is a number, whatever its type. */
	{ "rights_cmsg", EQUALS("cmsg_len", CMSG_LEN(sizeof(int))), BECOMES("one_right_cmsg") },
	OF_TYPE("socket_cmsg", SCM_CREDENTIALS, "credentials_cmsg"),
	OF_TYPE("socket_cmsg", SCM_TIMESTAMP, "timeval_cmsg"),
	OF_TYPE("socket_cmsg", SCM_TIMESTAMPNS, "timespec_cmsg"),
	OF_TYPE("socket_cmsg", SCM_TIMESTAMPING, "timestamping_cmsg"),
	OF_TYPE("ip_cmsg", IP_PKTINFO, "ip_packet_cmsg"),
	OF_TYPE("ip_cmsg", IP_RECVERR, "ip_error_cmsg"),
	OF_TYPE("ip_cmsg", IP_ORIGDSTADDR, "ip_destination_cmsg"),
	OF_TYPE("ipv6_cmsg", IPV6_PKTINFO, "ipv6_packet_cmsg"),
	OF_TYPE("ipv6_cmsg", IPV6_RECVERR, "ipv6_error_cmsg"),
	OF_TYPE("ipv6_cmsg", IPV6_ORIGDSTADDR, "ipv6_destination_cmsg"),

	{ "interface_number", UNWRITTEN, HIDES("ifr_ivalue") },
	{ "interface_name", UNWRITTEN, HIDES("ifr_name") },
	{ "interface_flags", UNWRITTEN, HIDES("ifr_flags") },
	{ "interface_address", UNWRITTEN, HIDES("ifr_addr") },
	{ 0 },
};
/* clang-format on */
