/*
 * Netlink: the header of any message, and the messages of links, addresses, routes and neighbours.
 */
#include <linux/if_arp.h>
#include <linux/rtnetlink.h>

#include "record/syscall/vocabulary.h"

/* clang-format off */
#define CONTROL_TYPES VALUE(NLMSG_NOOP), VALUE(NLMSG_ERROR), VALUE(NLMSG_DONE), VALUE(NLMSG_OVERRUN)
#define COMMON_FLAGS \
	FLAG(NLM_F_REQUEST), FLAG(NLM_F_MULTI), FLAG(NLM_F_ACK), FLAG(NLM_F_ECHO), \
	FLAG(NLM_F_DUMP_INTR), FLAG(NLM_F_DUMP_FILTERED)
#define TYPE_BITS 0x3fff
#define ATTRIBUTE(name) { #name, name, TYPE_BITS }
#define ATTRIBUTES(name, ...) NAMED(name, 2, STYLE_UNSIGNED, __VA_ARGS__, FLAG(NLA_F_NESTED))

const struct number_type netlink_numbers[] = {
	ENUM("netlink_protocol", VALUE(NETLINK_ROUTE), VALUE(NETLINK_USERSOCK),
		VALUE(NETLINK_SOCK_DIAG), VALUE(NETLINK_XFRM), VALUE(NETLINK_SELINUX),
		VALUE(NETLINK_AUDIT), VALUE(NETLINK_CONNECTOR), VALUE(NETLINK_NETFILTER),
		VALUE(NETLINK_KOBJECT_UEVENT), VALUE(NETLINK_GENERIC), VALUE(NETLINK_RDMA),
		VALUE(NETLINK_CRYPTO)),
	ENUM("netlink_option", VALUE(NETLINK_ADD_MEMBERSHIP), VALUE(NETLINK_DROP_MEMBERSHIP),
		VALUE(NETLINK_PKTINFO), VALUE(NETLINK_BROADCAST_ERROR), VALUE(NETLINK_NO_ENOBUFS),
		VALUE(NETLINK_LISTEN_ALL_NSID), VALUE(NETLINK_LIST_MEMBERSHIPS),
		VALUE(NETLINK_CAP_ACK), VALUE(NETLINK_EXT_ACK), VALUE(NETLINK_GET_STRICT_CHK)),
	NAMED("netlink_type", 2, STYLE_UNSIGNED, CONTROL_TYPES),
	NAMED("route_type", 2, STYLE_UNSIGNED, CONTROL_TYPES, VALUE(RTM_NEWLINK), VALUE(RTM_DELLINK),
		VALUE(RTM_GETLINK), VALUE(RTM_SETLINK), VALUE(RTM_NEWADDR), VALUE(RTM_DELADDR),
		VALUE(RTM_GETADDR), VALUE(RTM_NEWROUTE), VALUE(RTM_DELROUTE), VALUE(RTM_GETROUTE),
		VALUE(RTM_NEWNEIGH), VALUE(RTM_DELNEIGH), VALUE(RTM_GETNEIGH), VALUE(RTM_NEWRULE),
		VALUE(RTM_DELRULE), VALUE(RTM_GETRULE), VALUE(RTM_NEWQDISC), VALUE(RTM_DELQDISC),
		VALUE(RTM_GETQDISC), VALUE(RTM_NEWNSID), VALUE(RTM_GETNSID)),

	/* The upper flags mean one thing in a query, another in a creation, and a third in an answer. */
	NAMED("netlink_flags", 2, STYLE_HEX, COMMON_FLAGS),
	NAMED("get_flags", 2, STYLE_HEX, COMMON_FLAGS, FLAG(NLM_F_DUMP), FLAG(NLM_F_ROOT),
		FLAG(NLM_F_MATCH), FLAG(NLM_F_ATOMIC)),
	NAMED("new_flags", 2, STYLE_HEX, COMMON_FLAGS, FLAG(NLM_F_REPLACE), FLAG(NLM_F_EXCL),
		FLAG(NLM_F_CREATE), FLAG(NLM_F_APPEND)),
	NAMED("ack_flags", 2, STYLE_HEX, COMMON_FLAGS, FLAG(NLM_F_CAPPED), FLAG(NLM_F_ACK_TLVS)),

	NAMED("hardware_type", 2, STYLE_UNSIGNED, VALUE(ARPHRD_NETROM), VALUE(ARPHRD_ETHER),
		VALUE(ARPHRD_LOOPBACK), VALUE(ARPHRD_TUNNEL), VALUE(ARPHRD_TUNNEL6), VALUE(ARPHRD_SIT),
		VALUE(ARPHRD_PPP), VALUE(ARPHRD_INFINIBAND), VALUE(ARPHRD_NONE)),
	NAMED("address_flags", 1, STYLE_HEX, FLAG(IFA_F_SECONDARY), FLAG(IFA_F_NODAD),
		FLAG(IFA_F_DADFAILED), FLAG(IFA_F_DEPRECATED), FLAG(IFA_F_TENTATIVE),
		FLAG(IFA_F_PERMANENT)),
	NAMED("route_scope", 1, STYLE_UNSIGNED, VALUE(RT_SCOPE_UNIVERSE), VALUE(RT_SCOPE_SITE),
		VALUE(RT_SCOPE_LINK), VALUE(RT_SCOPE_HOST), VALUE(RT_SCOPE_NOWHERE)),
	NAMED("route_table", 1, STYLE_UNSIGNED, VALUE(RT_TABLE_UNSPEC), VALUE(RT_TABLE_DEFAULT),
		VALUE(RT_TABLE_MAIN), VALUE(RT_TABLE_LOCAL)),
	NAMED("route_origin", 1, STYLE_UNSIGNED, VALUE(RTPROT_UNSPEC), VALUE(RTPROT_REDIRECT),
		VALUE(RTPROT_KERNEL), VALUE(RTPROT_BOOT), VALUE(RTPROT_STATIC), VALUE(RTPROT_RA),
		VALUE(RTPROT_DHCP)),
	NAMED("route_kind", 1, STYLE_UNSIGNED, VALUE(RTN_UNSPEC), VALUE(RTN_UNICAST),
		VALUE(RTN_LOCAL), VALUE(RTN_BROADCAST), VALUE(RTN_ANYCAST), VALUE(RTN_MULTICAST),
		VALUE(RTN_BLACKHOLE), VALUE(RTN_UNREACHABLE), VALUE(RTN_PROHIBIT)),
	NAMED("neighbour_state", 2, STYLE_HEX, FLAG(NUD_INCOMPLETE), FLAG(NUD_REACHABLE),
		FLAG(NUD_STALE), FLAG(NUD_DELAY), FLAG(NUD_PROBE), FLAG(NUD_FAILED), FLAG(NUD_NOARP),
		FLAG(NUD_PERMANENT)),

	ATTRIBUTES("link_attribute_type", ATTRIBUTE(IFLA_ADDRESS), ATTRIBUTE(IFLA_BROADCAST),
		ATTRIBUTE(IFLA_IFNAME), ATTRIBUTE(IFLA_MTU), ATTRIBUTE(IFLA_LINK),
		ATTRIBUTE(IFLA_QDISC), ATTRIBUTE(IFLA_STATS), ATTRIBUTE(IFLA_MASTER),
		ATTRIBUTE(IFLA_TXQLEN), ATTRIBUTE(IFLA_MAP), ATTRIBUTE(IFLA_OPERSTATE),
		ATTRIBUTE(IFLA_LINKMODE), ATTRIBUTE(IFLA_LINKINFO), ATTRIBUTE(IFLA_NET_NS_PID),
		ATTRIBUTE(IFLA_IFALIAS), ATTRIBUTE(IFLA_STATS64), ATTRIBUTE(IFLA_AF_SPEC),
		ATTRIBUTE(IFLA_GROUP), ATTRIBUTE(IFLA_NET_NS_FD), ATTRIBUTE(IFLA_EXT_MASK),
		ATTRIBUTE(IFLA_PROMISCUITY), ATTRIBUTE(IFLA_NUM_TX_QUEUES),
		ATTRIBUTE(IFLA_NUM_RX_QUEUES), ATTRIBUTE(IFLA_CARRIER),
		ATTRIBUTE(IFLA_CARRIER_CHANGES), ATTRIBUTE(IFLA_PROTO_DOWN),
		ATTRIBUTE(IFLA_GSO_MAX_SEGS), ATTRIBUTE(IFLA_GSO_MAX_SIZE), ATTRIBUTE(IFLA_XDP),
		ATTRIBUTE(IFLA_MIN_MTU), ATTRIBUTE(IFLA_MAX_MTU), ATTRIBUTE(IFLA_PERM_ADDRESS),
		ATTRIBUTE(IFLA_LINK_NETNSID), ATTRIBUTE(IFLA_CARRIER_UP_COUNT),
		ATTRIBUTE(IFLA_CARRIER_DOWN_COUNT), ATTRIBUTE(IFLA_PROP_LIST),
		ATTRIBUTE(IFLA_ALT_IFNAME), ATTRIBUTE(IFLA_PARENT_DEV_NAME),
		ATTRIBUTE(IFLA_PARENT_DEV_BUS_NAME), ATTRIBUTE(IFLA_GRO_MAX_SIZE),
		ATTRIBUTE(IFLA_TSO_MAX_SIZE), ATTRIBUTE(IFLA_TSO_MAX_SEGS), ATTRIBUTE(IFLA_ALLMULTI)),
	ATTRIBUTES("info_attribute_type", ATTRIBUTE(IFLA_INFO_KIND), ATTRIBUTE(IFLA_INFO_DATA),
		ATTRIBUTE(IFLA_INFO_XSTATS), ATTRIBUTE(IFLA_INFO_SLAVE_KIND),
		ATTRIBUTE(IFLA_INFO_SLAVE_DATA)),
	ATTRIBUTES("property_attribute_type", ATTRIBUTE(IFLA_ALT_IFNAME)),
	ATTRIBUTES("xdp_attribute_type", ATTRIBUTE(IFLA_XDP_FD), ATTRIBUTE(IFLA_XDP_ATTACHED),
		ATTRIBUTE(IFLA_XDP_FLAGS), ATTRIBUTE(IFLA_XDP_PROG_ID)),
	ATTRIBUTES("metric_attribute_type", ATTRIBUTE(RTAX_LOCK), ATTRIBUTE(RTAX_MTU),
		ATTRIBUTE(RTAX_WINDOW), ATTRIBUTE(RTAX_RTT), ATTRIBUTE(RTAX_RTTVAR),
		ATTRIBUTE(RTAX_SSTHRESH), ATTRIBUTE(RTAX_CWND), ATTRIBUTE(RTAX_ADVMSS),
		ATTRIBUTE(RTAX_REORDERING), ATTRIBUTE(RTAX_HOPLIMIT), ATTRIBUTE(RTAX_INITCWND),
		ATTRIBUTE(RTAX_FEATURES), ATTRIBUTE(RTAX_RTO_MIN), ATTRIBUTE(RTAX_INITRWND),
		ATTRIBUTE(RTAX_QUICKACK), ATTRIBUTE(RTAX_CC_ALGO)),
	ATTRIBUTES("address_attribute_type", ATTRIBUTE(IFA_ADDRESS), ATTRIBUTE(IFA_LOCAL),
		ATTRIBUTE(IFA_LABEL), ATTRIBUTE(IFA_BROADCAST), ATTRIBUTE(IFA_ANYCAST),
		ATTRIBUTE(IFA_CACHEINFO), ATTRIBUTE(IFA_MULTICAST), ATTRIBUTE(IFA_FLAGS)),
	ATTRIBUTES("route_attribute_type", ATTRIBUTE(RTA_DST), ATTRIBUTE(RTA_SRC),
		ATTRIBUTE(RTA_IIF), ATTRIBUTE(RTA_OIF), ATTRIBUTE(RTA_GATEWAY),
		ATTRIBUTE(RTA_PRIORITY), ATTRIBUTE(RTA_PREFSRC), ATTRIBUTE(RTA_METRICS),
		ATTRIBUTE(RTA_MULTIPATH), ATTRIBUTE(RTA_CACHEINFO), ATTRIBUTE(RTA_TABLE),
		ATTRIBUTE(RTA_MARK), ATTRIBUTE(RTA_PREF), ATTRIBUTE(RTA_UID)),
	ATTRIBUTES("neighbour_attribute_type", ATTRIBUTE(NDA_DST), ATTRIBUTE(NDA_LLADDR),
		ATTRIBUTE(NDA_CACHEINFO), ATTRIBUTE(NDA_PROBES), ATTRIBUTE(NDA_IFINDEX),
		ATTRIBUTE(NDA_MASTER)),
	{ 0 },
};

#define HEADER(types, flags) \
	"uint nlmsg_len@0, " types " nlmsg_type@4, " flags " nlmsg_flags@6, uint nlmsg_seq@8, " \
	"uint nlmsg_pid@12"

/* The types of one @family of sockets, from the buffers of a call down to its messages. */
#define FAMILY_TYPES(family) \
	{ family "_msghdr", SHAPE_STRUCT, 0, "user_msghdr", 0 }, \
	{ family "_received_msghdr", SHAPE_STRUCT, 0, "user_msghdr", 0 }, \
	{ family "_whole_msghdr", SHAPE_STRUCT, 0, "user_msghdr msg_iov=" family "_iovec[]*", 0 }, \
	{ family "_mmsghdr", SHAPE_STRUCT, 0, "mmsghdr msg_hdr=" family "_msghdr", 0 }, \
	{ family "_received_mmsghdr", SHAPE_STRUCT, 0, \
	  "mmsghdr msg_hdr=" family "_received_msghdr", 0 }, \
	{ family "_iovec", SHAPE_STRUCT, 0, "iovec iov_base=" family "_buffer*", 0 }, \
	{ family "_buffer", SHAPE_BYTES, 0, NULL, 0 }, \
	{ family "_messages", SHAPE_RECORDS, 0, family "_message", 0 }, \
	{ family "_message", SHAPE_STRUCT, 0, \
	  HEADER(family "_type", "netlink_flags") ", bytes data@16", 0 }, \
	{ family "_header", SHAPE_STRUCT, 16, HEADER(family "_type", "netlink_flags"), 0 }, \
	{ family "_ack", SHAPE_STRUCT, 36, \
	  HEADER(family "_type", "ack_flags") ", negative_errno error@16, " family "_header msg@20", 0 }

#define ATTRIBUTE_TYPE(subject, name, data) \
	{ subject name, SHAPE_STRUCT, 0, \
	  "uint:2 nla_len@0, " subject "_attribute_type nla_type@2, " data " data@4", 0 }

#define ATTRIBUTE_LIST(subject) \
	{ subject "_attributes", SHAPE_RECORDS, 0, subject "_attribute", 0 }, \
	ATTRIBUTE_TYPE(subject, "_attribute", "attribute_data")

/* An attribute of @parent that holds those of @subject. */
#define NESTED(parent, subject) \
	ATTRIBUTE_LIST(subject), ATTRIBUTE_TYPE(parent, "_" subject "_attribute", subject "_attributes")

/* The types of the messages about one @subject. */
#define SUBJECT_TYPES(subject, ...) \
	{ subject "_new", SHAPE_STRUCT, 0, HEADER("route_type", "new_flags") __VA_ARGS__, 0 }, \
	{ subject "_get", SHAPE_STRUCT, 0, HEADER("route_type", "get_flags") __VA_ARGS__, 0 }, \
	{ subject "_change", SHAPE_STRUCT, 0, HEADER("route_type", "netlink_flags") __VA_ARGS__, 0 }, \
	ATTRIBUTE_LIST(subject)

const struct compound_type netlink_types[] = {
	FAMILY_TYPES("netlink"),
	FAMILY_TYPES("route"),
	{ "attribute_data", SHAPE_BYTES, 0, "uint", 0 },

	SUBJECT_TYPES("link",
		", family:1 ifi_family@16, hardware_type ifi_type@18, int ifi_index@20, "
		"link_flags:4 ifi_flags@24, hex ifi_change@28, link_attributes attributes@32"),
	ATTRIBUTE_TYPE("link", "_text_attribute", "text"),
	ATTRIBUTE_TYPE("link", "_hardware_attribute", "link_address"),
	ATTRIBUTE_TYPE("link", "_stats_attribute", "rtnl_link_stats"),
	ATTRIBUTE_TYPE("link", "_stats64_attribute", "rtnl_link_stats64"),
	NESTED("link", "info"),
	NESTED("link", "property"),
	NESTED("link", "xdp"),
	ATTRIBUTE_TYPE("info", "_text_attribute", "text"),
	ATTRIBUTE_TYPE("property", "_text_attribute", "text"),

	SUBJECT_TYPES("address",
		", family:1 ifa_family@16, uint:1 ifa_prefixlen@17, address_flags ifa_flags@18, "
		"route_scope ifa_scope@19, uint ifa_index@20, address_attributes attributes@24"),
	ATTRIBUTE_TYPE("address", "_text_attribute", "text"),
	ATTRIBUTE_TYPE("address", "_ip_attribute", "ip_address"),
	ATTRIBUTE_TYPE("address", "_cache_attribute", "ifa_cacheinfo"),

	SUBJECT_TYPES("route",
		", family:1 rtm_family@16, uint:1 rtm_dst_len@17, uint:1 rtm_src_len@18, "
		"uint:1 rtm_tos@19, route_table rtm_table@20, route_origin rtm_protocol@21, "
		"route_scope rtm_scope@22, route_kind rtm_type@23, hex rtm_flags@24, "
		"route_attributes attributes@28"),
	ATTRIBUTE_TYPE("route", "_ip_attribute", "ip_address"),
	NESTED("route", "metric"),

	SUBJECT_TYPES("neighbour",
		", family:1 ndm_family@16, int ndm_ifindex@20, neighbour_state ndm_state@24, "
		"hex:1 ndm_flags@26, route_kind ndm_type@27, neighbour_attributes attributes@28"),
	ATTRIBUTE_TYPE("neighbour", "_ip_attribute", "ip_address"),
	ATTRIBUTE_TYPE("neighbour", "_hardware_attribute", "link_address"),
	{ 0 },
};

/* Among several buffers, one may begin in the middle of a message. Those stay bytes. */
#define FAMILY_RULES(family) \
	{ family "_msghdr", EQUALS("msg_iovlen", 1), BECOMES(family "_whole_msghdr") }, \
	{ family "_received_msghdr", UNWRITTEN, BECOMES("received_msghdr") }, \
	{ family "_received_msghdr", EQUALS("msg_iovlen", 1), BECOMES(family "_whole_msghdr") }, \
	{ family "_mmsghdr", UNWRITTEN, HIDES("msg_len") }, \
	{ family "_received_mmsghdr", UNWRITTEN, HIDES("msg_len") }, \
	{ family "_buffer", BETWEEN("size", sizeof(struct nlmsghdr), UINT32_MAX), \
	  BECOMES(family "_messages") }, \
	{ family "_message", BETWEEN("nlmsg_type", NLMSG_ERROR, NLMSG_DONE), BECOMES(family "_ack") }

/* Each subject has four types of message: new, delete, get and set. */
#define SUBJECT_RULES(subject, first) \
	{ "route_message", EQUALS("nlmsg_type", first), BECOMES(subject "_new") }, \
	{ "route_message", EQUALS("nlmsg_type", (first) + 2), BECOMES(subject "_get") }, \
	{ "route_message", BETWEEN("nlmsg_type", first, (first) + 3), BECOMES(subject "_change") }

#define HOLDS(subject, type, data) \
	{ subject "_attribute", "nla_type", TYPE_BITS, type, type, \
	  BECOMES(subject "_" data "_attribute") }

const struct type_rule netlink_rules[] = {
	FAMILY_RULES("netlink"),
	FAMILY_RULES("route"),
	{ "netlink_ack", EQUALS("nlmsg_type", NLMSG_DONE), HIDES("msg") },
	{ "route_ack", EQUALS("nlmsg_type", NLMSG_DONE), HIDES("msg") },
	SUBJECT_RULES("link", RTM_NEWLINK),
	SUBJECT_RULES("address", RTM_NEWADDR),
	SUBJECT_RULES("route", RTM_NEWROUTE),
	SUBJECT_RULES("neighbour", RTM_NEWNEIGH),

	HOLDS("link", IFLA_IFNAME, "text"),
	HOLDS("link", IFLA_QDISC, "text"),
	HOLDS("link", IFLA_IFALIAS, "text"),
	HOLDS("link", IFLA_ADDRESS, "hardware"),
	HOLDS("link", IFLA_BROADCAST, "hardware"),
	HOLDS("link", IFLA_PERM_ADDRESS, "hardware"),
	HOLDS("link", IFLA_ALT_IFNAME, "text"),
	HOLDS("link", IFLA_PARENT_DEV_NAME, "text"),
	HOLDS("link", IFLA_PARENT_DEV_BUS_NAME, "text"),
	HOLDS("link", IFLA_STATS, "stats"),
	HOLDS("link", IFLA_STATS64, "stats64"),
	HOLDS("link", IFLA_LINKINFO, "info"),
	HOLDS("link", IFLA_PROP_LIST, "property"),
	HOLDS("link", IFLA_XDP, "xdp"),
	HOLDS("info", IFLA_INFO_KIND, "text"),
	HOLDS("info", IFLA_INFO_SLAVE_KIND, "text"),
	HOLDS("property", IFLA_ALT_IFNAME, "text"),
	HOLDS("route", RTA_METRICS, "metric"),
	HOLDS("address", IFA_CACHEINFO, "cache"),
	HOLDS("address", IFA_LABEL, "text"),
	HOLDS("address", IFA_ADDRESS, "ip"),
	HOLDS("address", IFA_LOCAL, "ip"),
	HOLDS("address", IFA_BROADCAST, "ip"),
	HOLDS("address", IFA_ANYCAST, "ip"),
	HOLDS("address", IFA_MULTICAST, "ip"),
	HOLDS("route", RTA_DST, "ip"),
	HOLDS("route", RTA_SRC, "ip"),
	HOLDS("route", RTA_GATEWAY, "ip"),
	HOLDS("route", RTA_PREFSRC, "ip"),
	HOLDS("neighbour", NDA_DST, "ip"),
	HOLDS("neighbour", NDA_LLADDR, "hardware"),
	{ 0 },
};
/* clang-format on */
